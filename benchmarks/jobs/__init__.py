"""What each benchmark times."""
