"""Following a recipe: its requests, their answers, and the page that is made of them."""
