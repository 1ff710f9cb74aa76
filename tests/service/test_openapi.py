"""The OpenAPI document says what the service does."""

import jsonschema
import pytest

pytestmark = pytest.mark.usually_on("deployed")
# Generated clients name their methods after these.
OPERATIONS = """list_panels upload_panel append_months estimate_betas refit_betas read_panel read_coverage
    list_panel_versions delete_panel list_factors upload_factors append_factor_months read_factors list_factor_versions
    delete_factors list_models create_model refit_model read_model list_model_versions pin_version unpin_version
    export_model delete_model list_jobs read_job cancel_job retry_job delete_job read_premia read_summary
    explain_premium read_sensitivities read_forecasts read_weights read_importance read_mean_importance read_spread
    read_sensitivity_inputs read_extreme_sensitivities read_returns read_performance list_trades score compare_versions
    create_analysis list_analyses read_analysis delete_analysis create_key list_keys expire_key revoke_key read_audit
    list_workers read_metrics live ready"""
READS = """network/premia?band=newey_west&by=size ols/premia/summary
    ols/premia/explain?characteristic=value&month=2015-01
    network/importance network/importance/summary network/spread network/forecasts deep/sensitivities
    network/sensitivities/inputs deep/sensitivities/extremes deep/weights deep/returns deep/performance?factors=made-up
    deep/versions deep/analyses"""


@pytest.fixture(scope="module")
def document(api):
    return api.get("/openapi.json").json()


@pytest.fixture(scope="module")
def operations(document):
    return [operation for methods in document["paths"].values() for operation in methods.values()]


def check(document, value, schema):
    jsonschema.Draft202012Validator(schema | {"components": document["components"]}).validate(value)


def test_operation_ids_stay_as_they_are(operations):
    assert sorted(operation["operationId"] for operation in operations) == sorted(OPERATIONS.split())


@pytest.mark.parametrize("read", READS.split())
def test_a_reply_has_the_columns_that_are_declared(api, document, factors, read):
    route = read.partition("?")[0].partition("/")[2]
    schema = document["paths"][f"/v1/models/{{name}}/{route}"]["get"]["responses"]["200"]["content"]["application/json"]
    reply = api.get(f"/v1/models/{read}").json()
    assert reply["data"] or route == "analyses"
    check(document, reply | {"data": reply["data"][:20] + reply["data"][-20:]}, schema["schema"])


def test_errors_are_problem_documents_and_examples_are_valid(document, operations):
    schemas, responses = document["components"]["schemas"], document["components"]["responses"]
    described = [part for schema in schemas.values() for part in (schema, *schema.get("properties", {}).values())]
    examples = [(example, schema) for schema in described for example in schema.get("examples", [])]
    for operation in operations:
        failures = [reply for status, reply in operation["responses"].items() if not status.startswith("2")]
        assert failures
        for failure in failures:
            problem = responses[failure["$ref"].rpartition("/")[2]]["content"]["application/problem+json"]
            examples.append((problem["example"], problem["schema"]))
        if body := operation.get("requestBody", {}).get("content", {}).get("application/json"):
            assert "examples" in str(schemas.get(body["schema"].get("$ref", "").rpartition("/")[2], body["schema"]))
            examples += [(example, body["schema"]) for example in body["schema"].get("examples", [])]
    for example, schema in examples:
        check(document, example, schema)
