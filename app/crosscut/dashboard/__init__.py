"""The dashboard and the API's reference page. Both are static files that call the public routes."""
