"""Which caption to borrow. The very nearest image often shows another disease, so its neighbours get a say."""

import re
import sys
from collections import Counter, defaultdict

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import LCSseq
from sklearn.feature_extraction.text import HashingVectorizer

NEIGHBOURS = 400
SHARPNESS = 10.0  # a voter's weight is e to this times its likeness
BREVITY = 0.15  # a short caption says little that can be wrong, and is marked down for it
OWN_SAY = 0.25  # what two unrelated captions of one subject share
TWIN = 0.95  # the likeness of two copies of one image
MOST_WORDS = 300


class Consensus:
    def __init__(self, captions: list[str]) -> None:
        # A character stands for each word, because rapidfuzz compares strings many at a time.
        letters: defaultdict[str, str] = defaultdict(lambda: chr(len(letters) % sys.maxunicode))
        words = (re.findall(r"\w+", caption.lower())[:MOST_WORDS] for caption in captions)
        self._words = ["".join(letters[word] for word in caption) for caption in words]
        self._lengths = np.array([max(len(words), 1) for words in self._words])
        phrases = HashingVectorizer(
            ngram_range=(2, 4), token_pattern=r"\w+|[^\w\s]", lowercase=False, binary=True, norm=None
        )
        self._phrases = phrases.transform(captions)
        copies = Counter(captions)  # the images of one case often share a caption
        self._say = np.array([copies[caption] ** -0.5 for caption in captions])

    def choice(self, likeness: np.ndarray) -> int:
        """Returns the place of the caption that shares the most phrases, and words in order, with the others."""
        near = np.argsort(-likeness, kind="stable")[:NEIGHBOURS]
        if likeness[near[0]] >= TWIN:
            return int(near[0])
        words, phrases, lengths = [self._words[at] for at in near], self._phrases[near], self._lengths[near]
        in_order = process.cdist(words, words, scorer=LCSseq.similarity)
        shared = (2 * in_order + (phrases @ phrases.T).toarray()) / (lengths[:, None] + lengths)
        # A caption agrees fully with itself and with its case's others, which is no evidence.
        shared = np.where(in_order > 0.8 * np.minimum(lengths[:, None], lengths), OWN_SAY, shared)
        votes = shared @ (np.exp(SHARPNESS * likeness[near]) * self._say[near])
        return int(near[(votes * np.minimum(lengths / self._lengths.mean(), 1) ** BREVITY).argmax()])
