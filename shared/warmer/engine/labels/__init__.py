"""What people have told a search, and which label counts where several have spoken."""
