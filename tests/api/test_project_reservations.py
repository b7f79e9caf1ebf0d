from tests.support.api import ids


def test_a_projects_reserved_items_go_to_others_once_they_are_released(api, small):
    classes = {"zero": {"positive": ["0"]}, "one": {"positive": ["1"]}}
    made = api.post(f"{small}/projects", name="kinds", classes=classes, shared=True)
    project, ann, bob = f"/projects/{made['id']}", api.visitor("ann"), api.visitor("bob")

    def batch(person, **body):
        return set(ids(person.result(person.post(f"{project}/batches", **body))["items"]))

    reserved = batch(ann, size=10, reserve_seconds=600)
    bob.call("DELETE", f"{project}/reservations")
    assert len(reserved) == 10 and not reserved & batch(bob, size=100)
    ann.call("DELETE", f"{project}/reservations", params={"id": [min(reserved), "unknown"]})
    assert reserved & batch(bob, size=100) == {min(reserved)}
    ann.call("DELETE", f"{project}/reservations")
    assert reserved <= batch(bob, size=100)
