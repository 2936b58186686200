"""The forms that labels take, and the held-out scores that every fit yields."""
