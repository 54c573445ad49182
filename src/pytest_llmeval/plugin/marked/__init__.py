"""Run the Python tests that @pytest.mark.llm_case turns into cases."""
