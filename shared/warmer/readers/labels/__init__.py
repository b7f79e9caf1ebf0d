"""Labels that were made elsewhere.

opening                              any file or folder of labels, as entries
coco, folders, label_studio, tables  one kind of file each; Raven's are tables
answers                              what the entries' words say
placing                              which items their times and boxes mean
entries                              what every kind of file gives
"""
