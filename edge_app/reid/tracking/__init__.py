"""What is in view, and is it what was there a moment ago?"""
