import streamlit
from answers import pieces

streamlit.title("Help desk")
messages = streamlit.session_state.setdefault("messages", [("assistant", "Welcome! How can I help?")])
for role, text in messages:
    streamlit.chat_message(role).markdown(text)
if prompt := streamlit.chat_input():
    streamlit.chat_message("user").markdown(prompt)
    reply = streamlit.chat_message("assistant").write_stream(pieces(prompt))
    messages += [("user", prompt), ("assistant", reply)]
