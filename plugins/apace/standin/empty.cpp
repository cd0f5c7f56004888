// The host model has what CANN's libraries hold, so theirs need only exist.
