"""What runs beside a real TileLang, perhaps in another Python environment. Nothing here imports opreg."""
