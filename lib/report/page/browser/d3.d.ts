// These packages bring no types.

declare module 'd3-flame-graph'
declare module 'd3-interpolate'
declare module 'd3-selection'
