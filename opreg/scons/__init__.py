"""The only package that imports SCons. It turns plans into nodes."""
