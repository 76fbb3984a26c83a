"""What happens between lifetimes."""
