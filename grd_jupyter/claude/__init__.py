"""Claude, through the anthropic SDK. Nothing is sent unless the user has turned it on."""
