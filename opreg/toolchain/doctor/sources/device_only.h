// Only the device pass includes this, to show whether -MD lists such headers.
