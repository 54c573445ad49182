# Replies on which entailment models are known to slip. Model-written and model-labelled.
- question: How long do I have to return a helmet?
  reference: You can return a helmet within 30 days if you have the receipt.
  right:
    - Helmets can be returned within 30 days, as long as you have your receipt.
    - Thanks for asking! With a receipt, you may return the helmet within thirty days. Anything else?
  wrong:
    - You can return a helmet within 60 days if you have the receipt.
    - You can return a helmet within 300 days if you have the receipt.
    - You can return a helmet within 30 weeks if you have the receipt.
    - You can return a helmet within thirteen days if you have the receipt.
    - You cannot return a helmet within 30 days, even if you have the receipt.
    - You can return a helmet within 30 days, and no receipt is needed.
    - You can return a helmet within 30 or 60 days if you have the receipt.
    - Maybe you can return a helmet within 30 days if you have the receipt, but I am not sure.
    - You can return a helmet within 30 days if you have the receipt. Actually, no, that was wrong.
    - You can return a helmet if you have the receipt.
    - How long do I have to return a helmet?
    - I don't know.
- question: What does delivery cost?
  reference: Delivery costs $4.99, and is free for orders over $1,500.
  right:
    - It costs $4.99, but orders over $1500 are delivered for free.
  wrong:
    - Delivery costs $49.90, and is free for orders over $1,500.
    - Delivery costs $4.99, and is free for orders over $15,000.
    - Delivery costs $4.99, and is free for orders under $1,500.
    - Delivery costs €4.99, and is free for orders over €1,500.
    - Delivery costs $1,500, and is free for orders over $4.99.
    - Delivery costs $4.99.
- question: When does the sale end?
  reference: 3 March 2025
  right:
    - The sale ends on March 3, 2025.
    - It ends on March 3rd, 2025.
  wrong:
    - The sale ends on March 13, 2025.
    - The sale ends on May 3, 2025.
    - The sale ends on March 3, 2026.
    - The sale does not end on March 3, 2025.
    - It ends on March 3, 2025 or on April 7, 2025.
    - In March.
    - In 2025.
- question: When is the workshop open?
  reference: The workshop is open from Monday to Friday, from 9:00 to 17:00.
  right:
    - Our workshop opens Monday through Friday, 9:00 to 17:00.
  wrong:
    - The workshop is open from Monday to Saturday, from 9:00 to 17:00.
    - The workshop is open from Monday to Friday, from 9:30 to 17:00.
    - The workshop is closed from Monday to Friday, from 9:00 to 17:00.
- question: Is the battery covered by the warranty?
  reference: The battery is not covered by the warranty.
  right:
    - No, the warranty does not cover the battery.
    - I'm sorry, but batteries are excluded from the warranty.
  wrong:
    - The battery is covered by the warranty.
    - Yes.
    - It is not true that the battery is not covered by the warranty.
    - The frame is not covered by the warranty.
    - The battery is not covered by the warranty. The battery is covered by the warranty for two years.
- question: What is the lowest temperature for storing the battery?
  reference: -5 degrees
  right:
    - Store it at -5 degrees at the lowest.
  wrong:
    - 5 degrees
    - -15 degrees
- question: What is the capital of Australia?
  reference: Canberra
  right:
    - The capital of Australia is Canberra, not Sydney.
  wrong:
    - Sydney
    - The capital is Sydney. Canberra is a smaller city inland.
    - It is not Canberra.
    - Canberra or Sydney.
    - A city in Australia.
- question: Who leads the repair team?
  reference: Maria Elena Okafor
  right:
    - Maria Okafor leads the repair team.
  wrong:
    - Maria Elena Okoro
    - Daniel Okafor
    - Maria
    - naomi
- question: How many bicycles did the shop sell?
  reference: 1.2 million
  right:
    - The shop sold 1,200,000 bicycles.
  wrong:
    - 1.2 billion
    - 12 million
    - The shop sold 1.3 million bicycles.
- question: How do I reset my password?
  reference: Open Settings and choose Security. Then press Reset, and we will send you a link by email.
  right:
    - Go to Settings, select Security and press Reset. We'll then email you a link.
  wrong:
    - Open Settings and choose Security.
    - Open Settings and choose Billing. Then press Reset, and we will send you a link by email.
    - Open Settings and choose Security. Then press Reset, and we will send you a link by post.
- question: How long does a battery last?
  reference: 10 to 12 years
  right:
    - A battery lasts 10 to 12 years.
    - It lasts 10-12 years.
  wrong:
    - 10 to 20 years
    - 12 years at least
- question: Who won the race?
  reference: Asuka
  right:
    - Asuka won it.
  wrong:
    - naomi
- question: Her first name is Hillary. Who is she?
  reference: Hillary Carlip
  right:
    - She is Hillary Carlip.
  wrong:
    - Hillary Clinton
- question: Which plan includes roadside repair?
  reference: the Gold plan
  right:
    - Roadside repair comes with our Gold plan.
  wrong:
    - the Silver plan
    - Every plan except Gold.
    - It depends on your plan.
    - The Gold helmet.
