// Without `validatorUrl: null`, the page would send the document's address to another host.
SwaggerUIBundle({ url: "../openapi.json", dom_id: "main", validatorUrl: null, defaultModelsExpandDepth: 0 });
