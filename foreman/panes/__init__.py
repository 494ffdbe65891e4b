"""The terminals that an interactive agy runs in.

`base.Pane` is what a driver needs from a terminal: read the screen, paste, press Enter, close.
`kinds` names its two implementations and `opening` creates them, so no other package has to know
which one it has.

- pty: a pseudo-terminal of our own, which ends with this process. `terminal` splits its bytes
  into text and escape sequences, and `grid` applies those to the rows.
- herdr: a tab in Herdr, which outlives us and in which a person can answer a dialog.
  `herdr_socket` speaks Herdr's API. `herdr_shell` and `herdr_start` make the tab's shell start
  our agy in our environment.

`saved` reads screens that were saved as text or as raw bytes. No module here interprets a screen
beyond noticing that agy has started or ended; that is for `antigravity_native` and `proof`.
"""
