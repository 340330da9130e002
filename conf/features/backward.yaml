# Remove the least useful feature at each step.
name: backward
