replay_tools = [
  executable('play', 'play.c', dependencies: [host]),
  executable('save', 'save.c', dependencies: [parts['capturer']]),
]
