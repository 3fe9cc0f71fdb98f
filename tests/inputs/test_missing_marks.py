from gbdimpute.inputs import read_table


def test_the_users_marks_are_missing_among_numbers_and_labels(tmp_path):
    path = tmp_path / "records.csv"
    path.write_text("age,sex\n1.5,f\n?,m\n-99,?\n4.5,f\n7,m\n8,m\n")
    table = read_table(path, missing=["?", "-99"])
    assert table["age"].dropna().tolist() == [1.5, 4.5, 7, 8]
    assert table["sex"].isna().tolist() == [False, False, True, False, False, False]
