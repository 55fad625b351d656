"""One adapter for each platform: Telegram, Discord, the web client and the terminal."""
