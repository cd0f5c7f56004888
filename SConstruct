import opreg

opreg.build()
