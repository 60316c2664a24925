"""What forecasting and simulation share: periods, errors by step ahead, and training to a deadline."""
