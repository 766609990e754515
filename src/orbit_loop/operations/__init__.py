"""What a person does to a loop besides running it: steer, merge, clean, audit and recover."""
