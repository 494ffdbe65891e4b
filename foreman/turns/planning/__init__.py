"""From what was asked for to a LaunchPlan. Nothing here starts a turn.

intent, question_intent   the options, checked and with their defaults
planner                   asks agy what it can do, and makes the `plan`
models                    chooses the model, and finds the labels that will prove it
access                    the grants, as agy's settings; with `saved_rules` and `denials`
trust                     which of a folder's hooks and servers agy may load
request, questions        the words that are sent
"""
