collect_ignore = ["inside"]  # those run in the guest that test_in_guest.py boots
