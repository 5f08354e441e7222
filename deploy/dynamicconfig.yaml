# By default the server looks for new tasks 20 times a second, which would be most of a step's time.
history.transferProcessorMaxPollRPS:
  - value: 5000
