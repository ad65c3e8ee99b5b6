# A launcher's lines are progress, so they join the rest of it on stderr.
defaults: [default]
handlers:
  console:
    stream: ext://sys.stderr
