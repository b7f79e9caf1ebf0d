"""Every route of the OpenAPI document against every kind of caller.

A new route fails here until it has been put in one of the groups.
"""

import re

CALLERS = ["nobody", "token", "search", "write", "admin"]
LEAST_CALLER = {
    "nobody": "download describe_download",
    "token": """list_fields list_match_fields
        whoami list_collections get_collection list_items get_item search search_by_file
        create_session create_session_by_file list_sessions get_session change_session
        delete_session label list_labelled_items undo get_ranking request_batch get_job cancel_job
        get_progress count_events list_doubts list_disagreements release_batches get_project
        request_project_batch release_project_batches answer_project undo_answers
        list_project_disagreements get_project_progress""",
    "search": """create_token erase_user count_matches create_audit list_audits get_audit
        get_timeline count_concept_events
        answer_audit request_export save_concept list_concepts get_concept delete_concept
        score_vectors score_files list_matches download_onnx list_concept_versions
        create_project change_project delete_project add_classes request_project_export
        list_projects list_jobs list_formats look_up_ids""",
    "write": """create_collection upsert_items change_metadata delete_items delete_item upload_media
        index_local_media list_sources add_feature abandon_feature put_feature_vectors
        fill_feature switch_features delete_item_by_query tune_collection undo_tuning
        rename_items find_labelled_items import_vectors inspect_vectors change_collection
        mark_files_missing delete_missing_files withdraw_items list_stamps request_log_export
        change_feature""",
    "admin": """delete_collection create_key list_keys revoke_key
        create_webhook list_webhooks delete_webhook list_webhook_failures""",
}


def test_each_route_admits_exactly_the_callers_that_it_should(api, deployment):
    clients = {
        "nobody": deployment.http(),
        "token": api.visitor("ann").http,
        "search": api.colleague("search").http,
        "write": api.colleague("write").http,
        "admin": api.http,
    }
    found = {}
    for path, operations in api.http.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items() if path.startswith("/v1/") else ():
            url = re.sub(r"\{\w+\}", "x", path)
            statuses = [clients[each].request(method, url).status_code for each in CALLERS]
            admitted = [status not in (401, 403) for status in statuses]
            assert max(statuses) < 500 and admitted == sorted(admitted), (method, path, statuses)
            found[operation["operationId"]] = CALLERS[admitted.index(True)]
    assert found == {name: who for who, names in LEAST_CALLER.items() for name in names.split()}
