"""What can be measured without running the code again, on the rows and inputs that reached a model."""
