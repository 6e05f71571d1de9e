TENNIS = """\
outlook,temperature,humidity,windy,play
Rainy,Hot,High,False,No
Rainy,Hot,High,True,No
Overcast,Hot,High,False,Yes
Sunny,Mild,High,False,Yes
Sunny,Cool,Normal,False,Yes
Sunny,Cool,Normal,True,No
Overcast,Cool,Normal,True,Yes
Rainy,Mild,High,False,No
Rainy,Cool,Normal,False,Yes
Sunny,Mild,Normal,False,Yes
Rainy,Mild,Normal,True,Yes
Overcast,Mild,High,True,Yes
Overcast,Hot,Normal,False,Yes
Sunny,Mild,High,True,No
"""

SHOP = """\
id,city,spent,visits,member,note,churn
1,Zürich,1200.5,3,1,the service was far too slow,yes
2,Genève,80.25,14,0,thanks for the quick help,no
3,Zürich,,2,1,slow and far too dear,yes
4,Bern,95.75,11,0,very happy with the help,no
5,Genève,1410,5,0,I want my money back,yes
6,,60.5,9,1,quick delivery and kind staff,no
"""
