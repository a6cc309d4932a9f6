image: office.pgm
resolution: 0.05
origin: [-0.6, -0.6, 0.0]
mode: trinary
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
