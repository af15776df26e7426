weights:
  <direction>: {to: <direction>, map: netgen:lstm}
