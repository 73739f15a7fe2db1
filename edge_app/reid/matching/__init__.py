"""How alike are two sightings?"""
