"""What does a press act on, what does it do, and how is it undone?"""
