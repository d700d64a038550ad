"""runmoat audit verify reads a job's arguments exactly, and notices changes that leave their text the same."""


def test_odd_arguments_verify_and_dividing_them_otherwise_is_caught(own_db):
    notary = own_db.start_notary()
    args = ["", "NULL", 'a "b",\\{c}\n\x01', "\\u0000", "é😀"]
    run_id = own_db.user().submit("bash", "true", args=args)
    notary.settle()
    assert notary.verify()["faults"] == []
    for changed in ([*args, ""], [args[0] + args[1], *args[2:]]):
        own_db.internals.replace_args(run_id, changed)
        (fault,) = notary.verify()["faults"]
        assert "stored source" in fault["fault"]
