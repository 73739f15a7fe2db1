"""ImageCLEF's 30 classes, and what a caption gives away about a figure."""

import re

import numpy as np

# Each class's name, and the words that point to it. Capitals must match: "pet" is no scan.
MODALITIES = {
    "DRUS": ("ultrasound", r"ultraso|sonogra|echocardio|doppler|EUS\b"),
    "DRMR": ("magnetic resonance", r"magnetic resonance|f?MRI?s?\b|MRCP\b|T[12].weighted|FLAIR\b|DWI\b|gadolinium"),
    "DRCT": ("CT", r"(?:HR|MD|CB)?CT\b|comput\w+ tomogra|CAT scan"),
    "DRXR": ("X-ray", r"x.?rays?\b(?! (?:crystal|diffract))|radiographs?\b|mammogra|roentgen|plain film|barium"),
    "DRAN": ("angiography", r"angiogra|arteriogra|venogra|aortogra|DSA\b"),
    "DRPE": ("PET", r"PET\b|positron emission"),
    "DRCO": ("combined modalities", r"(?:PET|SPECT)\W(?:CT|MRI?)\b|fused image"),
    "DVDM": ("skin", r"skin\b|dermo?(?:ato)?scop|erythema|rash\b|papul|cutaneous"),
    "DVEN": (
        "endoscopy",
        r"(?:endo|colono|gastro|duodeno|sigmoido|entero|broncho|laryngo|cysto|laparo|arthro)scop|NBI\b|narrow.band",
    ),
    "DVOR": ("other organs", r"intra.?operative|gross\b|macroscop|resected specimen|surgical specimen|fundus photo"),
    "DSEE": ("EEG", r"EEG\b|electroencephalo"),
    "DSEC": ("ECG", r"E[CK]G\b|electrocardio"),
    "DSEM": ("EMG", r"EMG\b|electromyo"),
    "DMLI": (
        "light microscopy",
        r"H ?& ?E\b|ha?ematoxylin|histolog|histopatholog|immunohistochem|photomicrograph|light micro",
    ),
    "DMEL": ("electron microscopy", r"scanning electron|SEM (?:image|micrograph)"),
    "DMTR": ("transmission microscopy", r"transmission electron|TEM\b|ultrastructur"),
    "DMFL": ("fluorescence microscopy", r"(?:immuno)?fluorescen|confocal|DAPI\b|GFP\b"),
    "D3DR": ("3D reconstruction", r"(?:3.?D|three.dimensional) (?:reconstruct|model|structur|render)|volume.render"),
    "GTAB": ("table", r"table (?:of|showing)\b"),
    "GPLI": ("program listing", r"pseudo.?code|source code|code (?:snippet|fragment|listing)"),
    "GFIG": ("chart", r"(?:box|scatter)?plots?\b|histogram|bar (?:chart|graph)|kaplan|curves?\b"),
    "GSCR": ("screenshot", r"screen.?(?:shot|capture)|user interface"),
    "GFLO": ("flowchart", r"flow.?(?:chart|diagram)"),
    "GSYS": ("system overview", r"(?:system|software) (?:overview|architecture)|block diagram"),
    "GGEN": ("gene sequence", r"sequence alignment|(?:nucleotide|amino.acid) sequence"),
    "GGEL": ("gel", r"(?:western|northern|southern) blot|immunoblot|electrophoresis|SDS.PAGE"),
    "GCHE": ("chemical structure", r"chemical structure|structural formula"),
    "GMAT": ("formula", r"equations?\b"),
    "GNCP": ("non-clinical photo", r"apparatus|experimental set.?up"),
    "GHDR": ("sketch", r"sketch|drawing\b"),
}
CODES = list(MODALITIES)
ENDOSCOPY = CODES.index("DVEN")

# In logits. They are set by reasoning, not learnt: they tip a doubtful picture, and do not overrule a clear one.
NAMED, LETTERED, PLACED, UNLETTERED = 2.0, 4.0, 1.5, -0.5
MOST_CHARACTERS = 20_000

_WORDS = [re.compile(rf"\b(?:{words})") for _, words in MODALITIES.values()]
_LETTER = re.compile(
    r"(?:[(\[]|(?:^|[.;:] )|\b[Pp]anels? )([A-Za-z](?: ?(?:[-\u2013,&]|and|to) ?[A-Za-z])*)(?:[)\].:,]| (?=[A-Z]|show))"
)
_PLACES = [
    re.compile(rf"\((?:{side})\)|\b(?:{side})(?: (?:panel|image|row|column)|:)", re.I)
    for side in ("left|top|upper", "right|bottom|lower")
]


def modality_hints(caption: str) -> np.ndarray:
    """Returns what a caption's words add to each class's logit."""
    text = caption[:MOST_CHARACTERS]
    return NAMED * np.array([bool(words.search(text) or words.search(text.lower())) for words in _WORDS])


def compound_hint(caption: str) -> float:
    """Returns what a caption adds to the logit of "compound".

    Lettering counts from A and B on, because arrows are named "(L)" or "(T)" too.
    """
    text = caption[:MOST_CHARACTERS]
    groups = [re.sub("and|to", "-", group).lower() for group in _LETTER.findall(text)]
    if any("a" in group for group in groups) and any(
        "b" in group or re.search("a ?[-\u2013]", group) for group in groups
    ):
        return LETTERED
    if all(place.search(text) for place in _PLACES):
        return PLACED
    return UNLETTERED if text else 0.0
