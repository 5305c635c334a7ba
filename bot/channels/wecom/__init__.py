"""WeCom: the AI bot's WebSocket, the self-built app, and push-only group webhooks."""
