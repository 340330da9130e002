name: all
