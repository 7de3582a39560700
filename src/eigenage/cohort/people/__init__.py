"""Rules about people: their groups, the spellings of their ids, and who is left out."""
