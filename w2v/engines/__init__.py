"""An engine trains the chunks that it is given, at the rates that it is given. The trainer does the rest."""
