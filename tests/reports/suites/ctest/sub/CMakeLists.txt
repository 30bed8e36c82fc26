add_test(NAME passes COMMAND false)
