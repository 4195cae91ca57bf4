"""Following the light through frames: `observer` watches them, and `live` holds a camera's balance as they come."""
