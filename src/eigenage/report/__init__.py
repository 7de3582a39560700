"""What a finished study hands over, and above all its report."""
