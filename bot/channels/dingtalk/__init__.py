"""DingTalk: messages and clicks come in over Stream mode, and replies go out over HTTP."""
