"""Python tests that @pytest.mark.llm_case makes into cases."""
