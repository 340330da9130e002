# For cv@outer: no nested CV.
name: null
