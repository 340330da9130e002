# Which bandwidth τ fits a noisy sine?
defaults:
  - override /data: sine
  - override /families: [lwr]

name: lwr_bandwidth
