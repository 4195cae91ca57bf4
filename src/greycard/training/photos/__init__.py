"""What `dense-rendered` learns from: new scenes made of ordinary photos and of labelled ones, each given a cast."""
