"""Files in object stores and on web servers. `docs/remote.md` describes what users see."""
